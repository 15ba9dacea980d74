"""Carries the input's sound into an output video."""

from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer

from engine.sources.decoding import open_container

_PLAYABLE = {"aac", "ac3", "alac", "eac3", "mp3"}  # from MP4, by ordinary players


class Soundtrack:
    """Copies every audio stream as it is, or as AAC where the output would not play it."""

    def __init__(self, path: Path, output: OutputContainer, start: float) -> None:
        self._input, self._output, self._start = open_container(path), output, Fraction(start)
        streams = [stream for stream in self._input.streams.audio if stream.codec_context]
        copyable = output.supported_codecs if output.format.name == "matroska" else _PLAYABLE
        self._copies: dict[int, av.AudioStream] = {}
        self._encoders: dict[int, av.AudioStream] = {}
        for stream in streams:
            codec = stream.codec_context.codec.canonical_name
            headerless = codec == "aac" and not stream.codec_context.extradata  # as in a transport stream
            if codec in copyable and not headerless:
                added = self._copies[stream.index] = output.add_stream_from_template(stream)
            else:
                layout = av.AudioLayout(f"{stream.codec_context.channels}c")  # the usual one: PCM often names none
                added = self._encoders[stream.index] = output.add_stream("aac", 48_000, layout=layout)
            added.metadata.update({key: stream.metadata[key] for key in {"language", "title"} & set(stream.metadata)})
        self._packets = (packet for packet in self._input.demux(tuple(streams)) if packet.size)
        self._written = float("-inf")

    def copy_until(self, time: float) -> None:
        """`time` is in seconds of the output."""
        while self._written < time and (packet := next(self._packets, None)) is not None:
            if packet.pts is None or packet.dts is None or packet.is_corrupt:
                continue
            shift = round(self._start / packet.time_base)
            packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
            self._written = float((packet.pts + (packet.duration or 0)) * packet.time_base)
            if self._written < 0:  # before the stretch that is written
                continue
            if encoder := self._encoders.get(packet.stream_index):
                for frame in packet.decode():
                    self._output.mux(encoder.encode(frame))
            else:
                packet.stream = self._copies[packet.stream_index]
                self._output.mux(packet)

    def close(self) -> None:
        self._input.close()
        for encoder in self._encoders.values():
            self._output.mux(encoder.encode(None))
