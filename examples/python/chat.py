"""Chats with SmolLM2, or another decoder that takes ChatML. Each line of input is one turn.

Needs: pip install tokenizers
"""

import argparse
import sys
from pathlib import Path

from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import tune_mlir

BEGIN, END = "<|im_start|>", "<|im_end|>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="an Optimum export, with its tokenizer.json")
    parser.add_argument("--tuned", type=Path, help="the compiled model (default: compile in f32)")
    parser.add_argument("--system", default="You are a helpful assistant.")
    parser.add_argument("--temperature", type=float, default=0.3)
    parser.add_argument("--max-tokens", type=int, default=256, help="of one answer")
    args = parser.parse_args()

    tokenizer = Tokenizer.from_file(str(args.folder / "tokenizer.json"))
    model = (
        tune_mlir.load(args.tuned) if args.tuned else tune_mlir.compile(args.folder / "model.onnx")
    )

    # The session holds the conversation, so each turn feeds only what is new.
    session = model.session()
    pending = tokenizer.encode(f"{BEGIN}system\n{args.system}").ids
    print("Ask a question, or end with Ctrl-D.", file=sys.stderr)
    for line in sys.stdin:
        turn = f"{END}\n{BEGIN}user\n{line.strip()}{END}\n{BEGIN}assistant\n"
        prompt = pending + tokenizer.encode(turn, add_special_tokens=False).ids
        text = DecodeStream(skip_special_tokens=True)
        answer = []
        for token in session.generate(
            prompt,
            args.max_tokens,
            stop=tokenizer.token_to_id(END),
            temperature=args.temperature,
            top_p=0.9,
        ):
            answer.append(token)
            print(text.step(tokenizer, token) or "", end="", flush=True)
        print("\n")
        # The last token of an answer that was cut short has not been fed.
        pending = answer[-1:] if len(answer) == args.max_tokens else []


if __name__ == "__main__":
    main()
