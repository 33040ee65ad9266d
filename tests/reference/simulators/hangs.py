"""A persistent simulator, G(theta) = theta, that hangs and ignores SIGTERM where theta < -2.5."""

import json
import signal
import sys
import time

signal.signal(signal.SIGTERM, signal.SIG_IGN)
for line in sys.stdin:
    theta = json.loads(line)["theta"]
    if theta < -2.5:
        time.sleep(300)
    print(json.dumps({"g": [theta]}), flush=True)
