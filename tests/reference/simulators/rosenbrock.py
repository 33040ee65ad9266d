"""A persistent simulator: one line of JSON in, one line out."""

import json
import sys

for line in sys.stdin:
    point = json.loads(line)
    print(json.dumps({"g": [point["theta2"] - point["theta1"] ** 2, point["theta1"]]}), flush=True)
