#!/usr/bin/env python3
# The store's fingerprint holds this file's hash: do not edit it, or the stored runs will not serve.
import json
import os
import sys

with open(os.environ.get("REQUESTS", os.devnull), "a", buffering=1) as requests:
    for line in sys.stdin:
        requests.write(line)
        point = json.loads(line)
        a, b = point["a"], point["b"]
        answer = {"error": "out of range"} if a < -2 else {"g": [a, b - a * a / 4]}
        print(json.dumps(answer), flush=True)
