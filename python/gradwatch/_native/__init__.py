"""The source of the write log, and what builds it against the job's own PyTorch. module.cpp has the map."""
