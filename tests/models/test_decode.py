from importlib import import_module

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mapdiff
from mapdiff.models import decode, nms, read_anchors
from tests.models.heads import ANCHORS, dataset, encode, scattered
from tests.support import FIXTURES

sides, inputs = st.integers(40, 2000), st.integers(2, 14).map(lambda cells: 32 * cells)


@settings(max_examples=100)
@given(
    st.integers(0, 999),
    st.tuples(sides, sides),
    st.tuples(inputs, inputs),
    st.sampled_from([2, 3]),
    st.booleans(),
    st.booleans(),
)
def test_objects_written_into_heads_come_back(
    tmp_path_factory, seed, image, network, scales, stretch, channels_first
):
    heads, objects = encode(
        scattered(np.random.default_rng(seed), image, 3), image, network, 3, scales, stretch
    )
    arrays = {
        f"head{i}": (h.transpose(2, 0, 1) if channels_first else h)[None]
        for i, h in enumerate(heads)
    }
    np.savez(path := tmp_path_factory.mktemp("heads") / "heads.npz", image_id=[10], **arrays)
    data = mapdiff.predict(
        path, dataset([image], [objects]), anchors=ANCHORS[: 3 * scales], stretch=stretch
    ).data
    assert len(data.detections) == len(objects)
    assert mapdiff.evaluate(data, "coco,iou=0.999").metrics["AP99.9"] == 1


def test_decoding_agrees_with_opencvs_darknet_importer():
    recorded = np.load(FIXTURES / "darknet.npz")
    ours = decode([recorded["head1"], recorded["head0"]], 2, recorded["anchors"], min_score=0)
    theirs = recorded["decoded"]  # centre and size as fractions, objectness, a score for each class
    np.testing.assert_allclose(ours.scores.reshape(-1, 2), theirs[:, 5:], atol=1e-6)
    near, far = np.hsplit(ours.boxes[::2], 2)
    np.testing.assert_allclose(
        np.hstack([(near + far) / 2, far - near]), theirs[:, :4] * [96, 64, 96, 64], rtol=1e-5
    )


@settings(max_examples=200)
@given(
    st.integers(0, 10**6),
    st.integers(0, 300),
    st.sampled_from([0, 0.25, 0.45, 0.5, 0.7, 1]),
    st.booleans(),
)
def test_nms_equals_torchvisions(seed, count, iou, by_class):
    import torch
    from torchvision import ops

    rng = np.random.default_rng(seed)
    near = rng.integers(0, rng.integers(2, 40), (count, 2)).astype(float)
    boxes, scores = np.hstack([near, near + rng.integers(0, 12, (count, 2))]), rng.random(count)
    classes = rng.integers(0, 3, count) * by_class
    theirs = ops.batched_nms(torch.tensor(boxes), torch.tensor(scores), torch.tensor(classes), iou)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            import_module("mapdiff.integrations.models.nms"),
            "BOXES_PER_BLOCK",
            rng.choice([16, 2048]),
        )
        assert nms(boxes, scores, iou, classes if by_class else None).tolist() == theirs.tolist()


def test_sigmoid_or_softmax_and_one_label_or_several():
    head = np.array([0, 0, 0, 0, 0, np.log(3), 0]).reshape(1, 1, 7)

    def scores(**options):
        return decode([head], 2, [[8, 4]], **options).scores.tolist()

    # Objectness 1/2. The sigmoids are 3/4 and 1/2, and the softmax 3/4 and 1/4.
    assert (scores(), scores(softmax=True)) == (
        pytest.approx([3 / 8, 1 / 4]),
        pytest.approx([3 / 8, 1 / 8]),
    )
    assert scores(multi_label=False) == scores(min_score=0.3) == pytest.approx([3 / 8])
    assert decode([head], 2, [[8, 4]]).boxes[0].tolist() == [12, 14, 20, 18]


def test_outputs_that_the_network_decoded():
    v5, final = np.array([[20, 10, 8, 4, 0.5, 0.0, 0.8]] * 2), np.array([[16, 8, 24, 12, 0.4, 1]])
    v8 = np.array([[20, 10, 8, 4, 0.0, 0.4]] * 2).T
    for output in (v5, v8, final):
        assert [column[0].tolist() for column in decode([output], 2)] == [[16, 8, 24, 12], 0.4, 1]


def test_heads_that_do_not_fit_get_both_shapes(write):
    with pytest.raises(
        mapdiff.InputError,
        match=r"13 x 13 x 255, 26 x 26 x 255.*H x W x 75, that is 3 x \(5 \+ 20\)",
    ):
        decode([np.zeros((13, 13, 255)), np.zeros((26, 26, 255))], 20, ANCHORS[:6])
    write(
        {
            "a.txt": "\ufeff10,13,  16,30\r\n",
            "a.cfg": "[yolo]\nmask = 0\nanchors = 10,13, 16,30",
            "odd.txt": "1,2,3",
        }
    )
    assert read_anchors("a.txt").tolist() == read_anchors("a.cfg").tolist() == [[10, 13], [16, 30]]
    with pytest.raises(mapdiff.InputError, match="pairs"):
        read_anchors("odd.txt")


def test_rt_detr_rows_with_a_probability_for_each_class():
    # The centre (0.5, 0.25) and the size (0.2, 0.1) of a 200 x 100 input.
    output = np.array([[0.5, 0.25, 0.2, 0.1, 0.1, 0.7]])
    rows = decode([output], 2, input_size=(200, 100), layout="rt-detr")
    assert [column.tolist() for column in rows] == [[[80, 20, 120, 30]], [0.7], [1]]


def test_a_one_class_yolov5_is_not_taken_for_final_rows():
    rows = decode([np.array([[20.0, 10, 8, 4, 0.9, 1]])], 1)
    assert rows.boxes.tolist() == [[16, 8, 24, 12]]
