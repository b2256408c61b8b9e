import pickle

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from movie_ros import ConfigError, Controller, WeightsError
from movie_ros.model.weights import MAX_PACKET_BYTES, Packet
from support import PERIOD_NS, PUBLISHED, packet_of, random_frame, random_model


def controller_for(model):
    return Controller(model, device="cpu", backend="torch")


def first_action(controller, model):
    return controller.act(PERIOD_NS, random_frame(model)).tolist()


def altered(packet, name, tensor):
    tensors = {key: value for key, value in (packet.tensors | {name: tensor}).items() if value is not None}
    return Packet(packet.header, tensors).to_bytes()


@pytest.mark.parametrize("layout", ["none", "affine2", "homography"])
def test_only_other_weights_change_the_action(layout, reach_model):
    plain, same, other = (controller_for(reach_model) for _ in range(3))
    same.swap(packet_of(reach_model, layout=layout).to_bytes())
    other.swap(packet_of(reach_model, version=7, layout=layout, nudge=0.02).to_bytes())
    expected = first_action(plain, reach_model)
    assert first_action(same, reach_model) == pytest.approx(expected, abs=1e-3)
    assert first_action(other, reach_model) != pytest.approx(expected, abs=1e-2)
    assert (plain.applied_version, other.applied_version) == (0, 7)


@pytest.mark.parametrize(
    ("kind", "backend"), [("shipped", "graph"), *((kind, "onnx") for kind in ("shipped", *PUBLISHED))]
)
def test_compiled_eyes_follow_every_swap_as_eager_ones_do(kind, backend, reach_model):
    model = reach_model if kind == "shipped" else random_model(kind)
    controllers = [Controller(model, device="cpu", backend=name) for name in ("torch", backend)]
    state, seen = np.zeros(len(model.config.observation.state), "f"), []
    for version, (layout, follows) in enumerate([("homography", 1), ("homography", 0), ("affine2", 0)], 1):
        packet = packet_of(model, version, layout=layout)
        for name, tensor in packet.tensors.items():
            tensor.add_(0.003 * torch.randn_like(tensor))
            if name.endswith("follows"):
                tensor.fill_(follows)
        for controller in controllers:
            controller.swap(packet.to_bytes())
        expected, found = (one.act(4 * version * PERIOD_NS, random_frame(model), state) for one in controllers)
        np.testing.assert_allclose(found, expected, atol=0.01)
        np.testing.assert_allclose(*(one.corrected_frame().astype(int) for one in controllers), atol=1)
        seen.append(controllers[1].corrected_frame().tobytes())
    assert len(set(seen)) == 3


LAST = "encoder.head.8.bias"
BAD_PACKETS = {
    "empty": (lambda packet: b"", "corrupt"),
    "pickle": (lambda packet: pickle.dumps(packet.tensors), "corrupt"),
    "truncated": (lambda packet: packet.to_bytes()[:-9], "corrupt"),
    "flipped bit": (lambda packet: (raw := packet.to_bytes())[:-2] + bytes([raw[-2] ^ 1, raw[-1]]), "checksum"),
    "edited version": (lambda packet: packet.to_bytes().replace(b'"version":"1"', b'"version":"2"'), "checksum"),
    "no metadata": (lambda packet: safetensors.torch.save(packet.tensors), "format_version"),
    "oversized": (lambda packet: bytes(MAX_PACKET_BYTES + 1), "limit"),
    "non-finite": (lambda packet: altered(packet, LAST, torch.full((50,), torch.inf)), "not finite"),
    "missing tensor": (lambda packet: altered(packet, LAST, None), "missing"),
    "dynamics too": (lambda packet: altered(packet, "world.dynamics.0.bias", torch.zeros(128)), "not part"),
    "wrong shape": (lambda packet: altered(packet, LAST, torch.zeros(49)), "shape"),
    "wrong type": (lambda packet: altered(packet, LAST, torch.zeros(50).bfloat16()), "float32"),
    "foreign": (lambda packet: packet_of(random_model("tdmpc")).to_bytes(), "same model"),
    "unknown layout": (
        lambda packet: Packet(packet.header.model_copy(update={"stn_layout": "x"}), packet.tensors).to_bytes(),
        "STN layout",
    ),
}


@pytest.mark.parametrize("fault", BAD_PACKETS)
def test_a_bad_packet_is_refused_whole(fault, reach_model):
    spoil, message = BAD_PACKETS[fault]
    controller = controller_for(reach_model)
    with pytest.raises(WeightsError, match=message):
        controller.swap(spoil(packet_of(reach_model, nudge=0.02)))
    assert controller.applied_version == 0
    assert first_action(controller, reach_model) == first_action(controller_for(reach_model), reach_model)


@given(st.data())
def test_any_changed_byte_is_refused_or_harmless(reach_model, data):
    packet = packet_of(reach_model)
    raw = bytearray(packet.to_bytes())
    raw[data.draw(st.integers(0, 2500) | st.integers(0, len(raw) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        survivor = Packet.from_bytes(bytes(raw))
    except WeightsError:
        return
    assert survivor.header == packet.header
    torch.testing.assert_close(survivor.tensors, packet.tensors, atol=0, rtol=0)


def test_old_versions_are_stale_unless_the_learner_restarted(reach_model):
    controller = controller_for(reach_model)
    controller.swap(packet_of(reach_model, version=5).to_bytes())
    for version in (4, 5):
        with pytest.raises(WeightsError, match="stale"):
            controller.swap(packet_of(reach_model, version=version).to_bytes())
    controller.swap(packet_of(reach_model, version=1, run_id="restarted").to_bytes())
    assert controller.applied_version == 1


def test_finite_weights_that_overflow_stop_the_robot_until_good_ones_come(reach_model):
    controller, frame = controller_for(reach_model), random_frame(reach_model)
    controller.swap(packet_of(reach_model, nudge=1e30).to_bytes())
    assert controller.act(PERIOD_NS, frame) is None
    controller.swap(packet_of(reach_model, version=2).to_bytes())
    assert np.isfinite(controller.act(2 * PERIOD_NS, frame)).all()


def test_a_gap_forgets_the_past_and_a_repeat_gets_the_same_answer():
    model = random_model("tdmpc")

    def answer(history_seed, gap_periods):
        controller = controller_for(model)
        controller.act(PERIOD_NS, random_frame(model, history_seed))
        answers = [controller.act((1 + gap_periods) * PERIOD_NS, random_frame(model)).tolist() for _ in range(2)]
        assert answers[0] == answers[1]
        return answers[0]

    assert answer(1, gap_periods=4) == answer(2, gap_periods=4)
    assert answer(1, gap_periods=1) != answer(2, gap_periods=1)


def test_wrong_inputs_say_what_is_needed():
    model = random_model("modem")
    with pytest.raises(ConfigError, match=r"\(224, 224, 3\)"):
        controller_for(model).act(1, np.zeros((84, 84, 3), np.uint8))
    with pytest.raises(ConfigError, match="robot's state: q0, q1"):
        controller_for(model).act(1, random_frame(model))
