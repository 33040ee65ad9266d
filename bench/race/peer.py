"""One run of one peer, in a process of its own: peer.py NAME PROBLEM SEED OUTPUT.json"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from course import Finish


def run(name: str, problem: str, seed: int) -> Finish:
    """Imports only what this peer needs, since imports are part of its time."""
    if name.startswith("stan"):
        from stan_peer import run_stan

        return run_stan(problem, seed, dense=name == "stan-dense")
    if name.startswith("nutpie"):
        from pymc_peers import run_nutpie

        return run_nutpie(problem, seed, low_rank=name == "nutpie-low-rank")
    if name == "pymc-smc":
        from pymc_peers import run_smc

        return run_smc(problem, seed)
    from black_box_peers import run_dynesty, run_nautilus, run_pocomc, run_pyvbmc

    runners = {
        "dynesty": run_dynesty,
        "nautilus": run_nautilus,
        "pocomc": run_pocomc,
        "pyvbmc": run_pyvbmc,
    }
    return runners[name](problem, seed)


if __name__ == "__main__":
    Path(sys.argv[4]).write_text(
        json.dumps(asdict(run(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
    )
