"""Dynamo imports this when it meets a call. Nothing else should, since loading Dynamo takes a second."""

import torch

from hybrid._frameworks import torch as glue

call_in_graph = torch.compiler.allow_in_graph(glue.call_in_graph)
