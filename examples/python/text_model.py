"""Tunes a Hugging Face text classifier within a budget on its F1 score.

Needs: pip install onnxscript torch transformers
"""

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import transformers

import tune_mlir

MOST_TOKENS = 512


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="a TSV file with 'sentence' and 'label' (0 or 1)")
    parser.add_argument(
        "--model", default="distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    )
    parser.add_argument("--count", type=int, default=800, help="the most sentences to use")
    parser.add_argument("--output", type=Path, default=Path("text.tuned"))
    args = parser.parse_args()

    with args.table.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[: args.count]
    calibration, validation = rows[: len(rows) // 8], rows[len(rows) // 8 :]
    truth = np.array([row["label"] == "1" for row in validation])

    tokenizer = transformers.AutoTokenizer.from_pretrained(args.model)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(args.model).eval()

    def encode(sentence: str) -> dict[str, Any]:
        tokens = tokenizer(sentence, return_tensors="pt", truncation=True, max_length=MOST_TOKENS)
        return {name: tokens[name] for name in ("input_ids", "attention_mask")}

    def samples(chosen: list[dict[str, str]]) -> Iterator[dict[str, Any]]:
        return (encode(row["sentence"]) for row in chosen)

    def f1(outputs: list[dict[str, Any]], numbers: list[int]) -> float:
        found = np.array([output["logits"].argmax() == 1 for output in outputs])
        wanted = truth[numbers]
        return float(2 * (found & wanted).sum() / max(found.sum() + wanted.sum(), 1))

    model = tune_mlir.compile(
        network,
        calibration=samples(calibration),
        validation=samples(validation),
        metric=f1,
        max_metric_drop=0.02,
    )
    model.save(args.output)
    print(model)

    for sentence in ("a joy from start to finish", "two hours that I will never get back"):
        label = int(model.run(encode(sentence))["logits"].argmax())
        print(f"{sentence}: {network.config.id2label[label]}")


if __name__ == "__main__":
    main()
