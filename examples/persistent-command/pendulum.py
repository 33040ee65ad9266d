"""A damped pendulum let go from one radian: its angle after each quarter of a second."""

import json
import math
import sys

STEP = 0.01
STEPS_BETWEEN_READINGS = 25


def swing(length: float, damping: float) -> list[float]:
    angle, speed, angles = 1.0, 0.0, []
    for _ in range(8):
        for _ in range(STEPS_BETWEEN_READINGS):
            angle += STEP / 2 * speed
            speed -= STEP * (9.81 / length * math.sin(angle) + damping * speed)
            angle += STEP / 2 * speed
        angles.append(angle)
    return angles


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps({"swing": swing(**json.loads(line))}), flush=True)
