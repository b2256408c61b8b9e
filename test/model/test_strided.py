import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from movie_ros.runtimes.strided import with_quick_gradient

SIDES = st.integers(7, 14)


@given(SIDES, SIDES, st.integers(1, 7), st.integers(0, 3))
def test_its_gradients_are_those_of_the_ordinary_convolution(height, width, kernel, padding):
    convolution, images = nn.Conv2d(3, 4, kernel, 2, padding), torch.randn(2, 3, height, width, requires_grad=True)
    found, expected = (
        torch.autograd.grad(output.square().sum(), [images, *convolution.parameters()])
        for output in (with_quick_gradient(convolution)(images), convolution(images))
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
