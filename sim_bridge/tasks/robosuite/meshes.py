"""Thins a model's visual meshes. Without a GPU, the Panda's 168,000 triangles are most of a frame's cost."""

import mujoco
import numpy as np

CELL_M = 0.004  # about half a pixel


def thin_visual_meshes(model: mujoco.MjModel) -> None:
    """Merges the vertices in each cell of a grid, and drops the triangles that collapse."""
    meshed = model.geom_type == mujoco.mjtGeom.mjGEOM_MESH.value
    collides = (model.geom_contype | model.geom_conaffinity) > 0
    for mesh in np.setdiff1d(model.geom_dataid[meshed], model.geom_dataid[meshed & collides]):
        vertices_m = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        _, first, cell = np.unique(vertices_m // CELL_M, axis=0, return_index=True, return_inverse=True)
        start = model.mesh_faceadr[mesh]
        faces = model.mesh_face[start : start + model.mesh_facenum[mesh]]
        faces[:] = first[cell.ravel()][faces]
        kept = np.flatnonzero((faces != np.roll(faces, 1, axis=1)).all(1))
        for column in (model.mesh_face, model.mesh_facenormal, model.mesh_facetexcoord):
            column[start : start + len(kept)] = column[start + kept]
        model.mesh_facenum[mesh] = len(kept)
