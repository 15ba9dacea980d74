"""Renders the clip of `python -m engine.run --demo`, and prints its object's box: `python docs/demo.py`."""

import av
import cv2
import numpy as np

from engine.demo import BASELINE, CLIP, FOCAL, SIZE
from train.data.rooms.geometry import Textures
from train.data.rooms.materials import Palette, placed
from train.data.rooms.meshes import frame_along
from train.data.rooms.people import hand
from train.data.rooms.renderer import Renderer, develop, metered
from train.data.rooms.scene import Camera
from train.data.rooms.situations import sway

SEED, FRAMES, RATE, SHAPE = 7024, 90, 24, SIZE[::-1]

rng = np.random.default_rng(SEED)
palette = Palette(rng)
staged, arm, textures = sway(rng, palette), hand(rng, palette), Textures(palette)
with av.open(CLIP, "w") as file:
    stream = file.add_stream("libx264", RATE, {"crf": "19", "preset": "slow"}, width=2 * SHAPE[1], height=SHAPE[0])
    for time in np.linspace(0, 1, FRAMES).tolist():
        camera = Camera(staged.pose(time), SHAPE, FOCAL, BASELINE)
        turn = frame_along(camera.pose[:3, :3] @ (-0.5, -1, 0.4), camera.pose[:3, 2])
        scene = staged.scene.adding(placed(arm, camera.point(3.2 - 4.2 * time, 0.25, 0.45), turn))
        renderer = Renderer(scene.adding(staged.target(time)), textures)
        views = [renderer.view(camera, eye) for eye in range(2)]
        if time == 0:
            exposure = metered(views[0].radiance, 0.55)
            print(cv2.boundingRect((views[0].parts >= len(scene.parts)).view(np.uint8)))
        packed = np.hstack([develop(view.radiance, exposure) for view in views])
        file.mux(stream.encode(av.VideoFrame.from_ndarray(packed, "bgr24")))
    file.mux(stream.encode())
