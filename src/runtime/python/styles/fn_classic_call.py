"""One call of a classic OpenFaaS handler, as a process. It imports little, as each call waits for it to start."""

import sys


def main(module_name: str, function_name: str, *search_path: str) -> None:
    sys.path[:] = search_path
    body = sys.stdin.buffer.read().decode(errors="surrogateescape")
    __import__(module_name)
    result: object = getattr(sys.modules[module_name], function_name)(body)
    if result is not None:
        print(result)


if __name__ == "__main__":
    main(*sys.argv[1:])
