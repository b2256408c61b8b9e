"""Reads an arm's shape from its URDF and the meshes that this names."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from movie_ros.core.errors import headline
from movie_ros.robots.urdf_tree import Tree, mesh_file, number, numbers, origin_of, refusing_urdf, tree_of, urdf_bytes
from movie_ros.view.spatial import shapes
from movie_ros.view.spatial.arm import Arm, Shell
from movie_ros.view.spatial.shapes import Triangles

MAX_MESH_BYTES = 64 << 20
MAX_LINK_M = 3.0
MAX_AREA_M2 = 10.0  # ten times a UR10's


def read_urdf(path: Path) -> Arm:
    return arm_of(urdf_bytes(path), path)


def arm_of(urdf: bytes | str, path: Path) -> Arm:
    """`path` names it in errors, and its meshes are looked for from there."""
    with refusing_urdf(path):
        return _arm(tree_of(urdf), path.resolve().parent)


def _arm(tree: Tree, folder: Path) -> Arm:
    links = {link.attrib["name"]: link for link in tree.robot.findall("link")}
    elements = tree.robot.findall("joint")
    joints = tree.joints
    surfaces = {place: _link_triangles(links[name], folder) for place, name in enumerate(tree.links)}
    area_m2 = sum(np.linalg.norm(shapes.area_vectors(triangles), axis=1).sum() for triangles in surfaces.values())
    if not 0 < area_m2 <= MAX_AREA_M2:
        raise ValueError(f"its shapes cover {area_m2:.1f} m², and must cover up to {MAX_AREA_M2:g}. Give the arm alone")
    shells = {place: shapes.sampled_shell(triangles) for place, triangles in surfaces.items() if len(triangles)}
    driven = {joint.name for joint in joints if joint.kind != "fixed" and not joint.mimics}
    return Arm(
        tuple(joints),
        tuple(element.attrib["name"] for element in elements if element.attrib["name"] in driven),
        Shell(
            np.hstack([one.points_m for one in shells.values()]), np.hstack([one.normals for one in shells.values()])
        ),
        np.repeat(np.array(list(shells), np.int32), [one.points_m.shape[1] for one in shells.values()]),
    )


def _link_triangles(link: Element, folder: Path) -> Triangles:
    """Of what is seen, or else of what collides."""
    parts = [np.zeros((0, 3, 3))]
    for part in link.findall("visual") or link.findall("collision"):
        origin = origin_of(part)
        parts += [_triangles(shape, folder) @ origin[:3, :3].T + origin[:3, 3] for shape in part.findall("geometry/*")]
    triangles = np.concatenate(parts)
    if not (reach_m := np.abs(triangles).max(initial=0)) < MAX_LINK_M:
        raise ValueError(f"the link {link.get('name')} reaches {reach_m:.0f} m. A mesh in millimetres needs a scale")
    return np.asarray(triangles[np.linalg.norm(shapes.area_vectors(triangles), axis=1) > 0])


def _triangles(shape: Element, folder: Path) -> Triangles:
    given = shape.attrib
    if shape.tag == "box":
        return shapes.box(numbers(given["size"], 3))
    if shape.tag == "cylinder":
        return shapes.cylinder(number(given["radius"]), number(given["length"]))
    if shape.tag == "sphere":
        return shapes.sphere(number(given["radius"]))
    if shape.tag != "mesh":
        raise ValueError(f"it has a {shape.tag}, and a shape must be a box, cylinder, sphere or mesh")
    scale = numbers(given.get("scale", "1 1 1"), 3)
    triangles = _mesh(mesh_file(given["filename"], folder)) * scale
    return triangles if scale.prod() > 0 else triangles[:, ::-1]  # a mirror turns them inside out


def _mesh(path: Path) -> Triangles:
    import trimesh  # slow to import, and most commands never need it

    if path.stat().st_size > MAX_MESH_BYTES:
        raise ValueError(f"the mesh {path} is over the limit of {MAX_MESH_BYTES >> 20} MiB")
    try:
        scene = trimesh.load_scene(path, skip_materials=True)
        triangles = np.asarray((scene.convert_units("m") if scene.units else scene).to_mesh().triangles)
    except Exception as error:  # each of its readers has errors of its own
        raise ValueError(f"the mesh {path} cannot be read ({headline(error)}). Use STL, OBJ or COLLADA") from None
    if not len(triangles):
        raise ValueError(f"the mesh {path} has no triangles. Use STL, OBJ or COLLADA")
    return triangles
