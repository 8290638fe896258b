"""Scores pairs of recordings until standard input ends.

A request is two little-endian uint32 (rate, samples), then the original and the
output as int16. The answer is one line: the score, or the reason for none.
"""
import struct
import sys

import numpy
from pesq import pesq

print("ready", flush=True)
while header := sys.stdin.buffer.read(8):
    rate, samples = struct.unpack("<II", header)
    pair = numpy.frombuffer(sys.stdin.buffer.read(4 * samples), "<i2").astype(float)
    try:
        answer = pesq(rate, pair[:samples], pair[samples:], "wb" if rate == 16000 else "nb")
    except Exception as error:
        answer = repr(error)
    print(answer, flush=True)
