"""The studies of docs/results.md, for a GPU host that has neither DVC nor MLflow.

    python -m benchmarks.paper_studies prepare FOLDER MIRROR   # where leaflab is installed
    python -m benchmarks.paper_studies train FOLDER MIRROR     # on the host, in several processes
    python -m benchmarks.paper_studies report FOLDER

`leaflab study` runs the same rows one at a time. Here the same plan, stages and training code run,
but the network answers in PyTorch, without export. One small training leaves most of a large GPU
idle, so start `train` several times: the processes share out the jobs.
"""

import pipeline  # noqa: F401  (puts this checkout's library on the path)
