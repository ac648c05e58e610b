"""Compare a default model's held-out perplexity with tomotopy's LDA over values of `eta`."""

from functools import partial

import dyntopics as dt
from experiments import peers, protocol
from experiments.timing import time_call


def main() -> None:
    parser = protocol.create_parser(__doc__)
    parser.add_argument("--model", choices=["DHNGG", "DHDP", "HDP", "DTM", "PLSA"], default="DHNGG")
    parser.add_argument("--eta", type=float, nargs="*", default=[0.01, 0.05, 0.1])
    parser.add_argument("--peer-sweeps", type=int, default=1500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    split = protocol.load_split(options)
    model = getattr(dt, options.model)(options.topics)
    fit, elapsed = time_call(
        partial(dt.fit, model, split.training, held_out=split.held_out, seed=options.seed)
    )
    print(f"{options.model}: {fit.held_out_perplexity:.1f} in {elapsed:.0f} s", flush=True)
    for eta in options.eta:
        scores = peers.train_tomotopy(
            split,
            "LDAModel",
            options.topics,
            options.peer_sweeps,
            workers=1,
            sample_count=peers.LDA_SAMPLE_COUNT,
            eta=eta,
        )
        perplexity, elapsed = min(scores)
        print(f"tomotopy LDA, eta={eta}: {perplexity:.1f} in {elapsed:.0f} s", flush=True)


if __name__ == "__main__":
    main()
