"""Stands between tune and a real tune-run, logs the requests, and fails when it is told to.

Usage: device_relay.py TUNE_RUN --serve

Each frame adds a line to requests.txt. If fault.txt holds "ACTION KIND N", the Nth frame of that
kind is not passed on. The command stays the same either way, and so does its cache.
"""

import os
import shutil
import struct
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

KINDS = ["describe", "list", "time", "yardstick", "load", "run", "unload", "constant", "forget"]
HEADER = struct.Struct("<QQ16s")


def fail(action):
    if action == "die":
        print("the battery is flat", file=sys.stderr, flush=True)
        os._exit(3)
    Path("stalled.txt").write_text(str(os.getpid()))
    if action == "babble":
        os.write(1, b"Broadcast message from root: the system is going down\n")
    time.sleep(600)


def main():
    fault = Path("fault.txt")
    action, *moment = fault.read_text().split() if fault.exists() else [None]
    pipe = subprocess.PIPE
    server = subprocess.Popen(sys.argv[1:], stdin=pipe, stdout=pipe, bufsize=0)
    seen = Counter()
    with open(1, "wb", buffering=0) as host, open("requests.txt", "w", buffering=1) as log:
        answers = threading.Thread(target=shutil.copyfileobj, args=(server.stdout, host))
        answers.start()
        while header := sys.stdin.buffer.read(HEADER.size):
            number, size, checksum = HEADER.unpack(header)
            body, kind = sys.stdin.buffer.read(size), KINDS[number]
            seen[kind] += 1
            if moment == [kind, str(seen[kind])]:
                # A stall leaves the far end well, and waiting for this frame.
                if action != "stall":
                    server.kill()
                    answers.join()
                fail(action)
            print(kind, size, checksum.decode(), file=log)
            server.stdin.write(header + body)
        server.stdin.close()
        answers.join()


if __name__ == "__main__":
    main()
