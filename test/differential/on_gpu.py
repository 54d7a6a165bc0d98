"""What the random test needs to run its cases on a GPU, or on test/simulator where there is none."""

import dataclasses
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "python"))
import gpu

DEVICES = {"sm_90": gpu.SM_90, "sm_75": gpu.SM_75, "sm_80": gpu.SM_80}


def for_gpu(case):
    """A GPU takes no element that is not aligned."""
    inputs = [
        dataclasses.replace(item, layout="sliced") if item.layout == "unaligned" else item for item in case.inputs
    ]
    return case.but(inputs=inputs, cpu=None, gpu=list(DEVICES)[case.seed % len(DEVICES)])


def device_for(architecture):
    return 0 if gpu.is_real() else DEVICES[architecture]


def uploaded(arguments, architecture):
    return [gpu.upload(each, device_for(architecture)) if isinstance(each, np.ndarray) else each for each in arguments]


def run(kernel, arguments, architecture):
    return gpu.run(kernel, *arguments, device=device_for(architecture))
