"""Small PyTorch modules that cover the constructs of real models."""

from functools import cache

import torch
from torch import nn
from torch.export import Dim, export
from torch.nn import functional


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(16, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16)
        self.conv2, self.bn2 = nn.Conv2d(16, 16, 3, padding=1, groups=2), nn.BatchNorm2d(16)
        self.relu = nn.ReLU(inplace=True)

    def forward(self, x):
        y = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        y += x
        return self.relu(y)


class Cnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.pool = nn.Conv2d(3, 16, 3, stride=2), nn.MaxPool2d(2)
        self.blocks = nn.Sequential(Block(), Block())
        self.up, self.fc = nn.ConvTranspose2d(16, 16, 2, stride=2), nn.Linear(16, 10)

    def forward(self, x):
        x = self.up(self.blocks(self.pool(self.stem(x))))
        return self.fc(functional.adaptive_avg_pool2d(x, 1).flatten(1))


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.out = nn.LayerNorm(32), nn.Linear(32, 32)
        self.q, self.k, self.v = (nn.Linear(32, 32) for _ in range(3))
        self.up, self.down = nn.Linear(32, 64), nn.Linear(64, 32)

    def forward(self, x):
        normed = self.norm(x)
        heads = [f(normed).view(1, -1, 4, 8).transpose(1, 2) for f in (self.q, self.k, self.v)]
        mixed = functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).reshape(x.shape))
        return x + self.down(functional.gelu(self.up(x))) * 0.5


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(50, 32), nn.Linear(32, 50, bias=False)
        self.layers = nn.Sequential(Layer(), Layer())
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        return {"logits": self.head(self.layers(self.embed(tokens)))}


class ControlFlow(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc, self.mixer = nn.Linear(4, 4), nn.Parameter(torch.randn(4, 6).t())
        self.register_buffer("count", torch.ones(1))

    def forward(self, x):
        self.count.add_(1)
        left, right = torch.split(x, 2, dim=1)
        y = torch.cat([right, left], dim=1) * self.count + x + x
        y = torch.cond(y.sum() > 0, lambda y: self.fc(y).relu(), lambda y: y.sin() * 2, (y,))
        start = (torch.tensor(0), y)
        _, y = torch.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y.cos()), start)
        with torch.no_grad():
            y = torch.add(x, y, alpha=2)
        return (y @ self.mixer.t()).view(x.shape[0] * 2, -1)[:, 1:], x.max(1).values


class InPlace(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.register_buffer("cache", torch.zeros(5, 4))

    def forward(self, x):
        self.cache[1:4] = self.fc(x)
        y = x * 2
        y[:, :2].neg_()
        return (self.cache.sum(0) + y).tanh()


EXAMPLES = {
    "cnn": (Cnn, lambda: torch.randn(2, 3, 17, 17), None),
    "transformer": (Transformer, lambda: torch.randint(50, (1, 6)), {1: Dim("length", max=64)}),
    "control_flow": (ControlFlow, lambda: torch.randn(3, 4), {0: Dim("batch")}),
    "in_place": (InPlace, lambda: torch.randn(3, 4), None),
}


def build_model_and_input(name):
    """Return the example model `name` and an input tensor, both from a fixed seed."""
    torch.manual_seed(0)
    model_class, create_input, _ = EXAMPLES[name]
    model, x = model_class(), create_input()
    if model_class is Cnn:
        model(x * 3)  # populates the BatchNorm running statistics
    return model.eval(), x


@cache
def export_example(name):
    """Return the exported example `name`. The result is cached, so tests must not mutate it."""
    model, x = build_model_and_input(name)
    dims = EXAMPLES[name][2]
    return export(model, (x,), dynamic_shapes=dims and (dims,))


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def export_function(function, *shapes):
    return export(Function(function), tuple(torch.randn(shape) for shape in shapes))
