"""`python -m benchmarks.peers.round_trip COUNT`: how many JSON lines go to a child and back in a second."""

import json
import subprocess
import sys
import time

ECHO = """
import json, sys
for line in sys.stdin:
    reply = {"id": json.loads(line)["id"], "answers": [[{"xyxy": [8, 8, 23, 23]}]]}
    print(json.dumps(reply), flush=True)
"""


def main(count: int) -> None:
    with subprocess.Popen([sys.executable, "-c", ECHO], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:

        def exchange(number: int) -> None:
            child.stdin.write(json.dumps({"id": number, "op": "detect", "files": [f"{number}.jpg"]}).encode() + b"\n")
            child.stdin.flush()
            json.loads(child.stdout.readline())

        exchange(0)
        start = time.perf_counter()
        for number in range(count):
            exchange(number)
        print(json.dumps({"metrics": {"fps": count / (time.perf_counter() - start)}}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
