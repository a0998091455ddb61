DEPTH = 3


class Network:
    def __init__(self, depth, width=1, inner=None):
        self.size = (depth, width)
        self.inner = inner
