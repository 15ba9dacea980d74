"""A textured spherical room with a green ball in it, ray-cast for both kinds of stereo panorama."""

from typing import NamedTuple

import cv2
import numpy as np

BASELINE, ROOM, BALL = 0.1, 2.0, 0.18  # metres; the last two are radii
_WAVES = np.random.default_rng(0).normal(size=(24, 4)).astype("f4") * np.geomspace(2, 30, 24, dtype="f4")[:, None]


class Shot(NamedTuple):
    views: np.ndarray  # (2, H, W, 3)
    masks: np.ndarray
    behind: np.ndarray  # the views without the ball


def direction(longitude, latitude):
    parts = np.cos(latitude) * np.sin(longitude), np.sin(latitude), np.cos(latitude) * np.cos(longitude)
    return np.stack(np.broadcast_arrays(*parts), -1).astype("f4")


def shoot(degrees, height, ball_at):
    """`ball_at` is its longitude and latitude in degrees, at 1 m."""
    width = height * degrees // 180
    longitude = np.radians(degrees * ((np.arange(width) + 0.5) / width - 0.5))[None]
    rays = direction(longitude, np.pi * ((np.arange(height) + 0.5) / height - 0.5)[:, None])
    to_the_right = direction(longitude * (degrees == 360) + np.pi / 2, 0)
    origins = np.stack([side * BASELINE / 2 * to_the_right for side in (-1, 1)])
    along = (origins * rays).sum(-1, keepdims=True)
    walls = origins + rays * (np.sqrt(along**2 + ROOM**2 - BASELINE**2 / 4) - along)
    grey = np.clip(128 + 14 * np.sin(walls @ _WAVES[:, :3].T + _WAVES[:, 3]).sum(-1), 0, 255)
    behind = np.stack([0.8 * grey, 0.9 * grey, grey], -1).astype(np.uint8)
    to_ball = direction(*np.radians(ball_at)) - origins
    ahead = (to_ball * rays).sum(-1)
    inside = BALL**2 - np.square(to_ball).sum(-1) + ahead**2
    masks = (ahead > 0) & (inside > 0)
    skin = origins + rays * (ahead - np.sqrt(np.abs(inside)))[..., None] - direction(*np.radians(ball_at))
    views = behind.copy()
    views[masks] = np.outer(200 + 8 * np.sin(3 * skin[masks] @ _WAVES[:, :3].T).sum(-1), [0, 1, 0]).clip(0, 255)
    return Shot(views, masks, behind)


def near(mask, radius):
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * radius + 1,) * 2)) > 0
