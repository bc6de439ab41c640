"""Counts the runs of cached functions. It is a global, so that it is no part of their names."""

ran = []


def run(value=None):
    ran.append(value)
    return value


def is_hit(call):
    before = len(ran)
    call()
    return len(ran) == before
