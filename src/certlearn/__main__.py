"""The program's start. It imports nothing slow before it can answer Ctrl-C."""

import sys

INTERRUPTED, CRASHED = 130, 3
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def run() -> None:
    try:
        import atexit
        import gc

        # Nearly all objects come from imports and live to the end, so searching them for cycles,
        # at Python's usual pace and again on exit, took a fifth of a short command's time.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)

        from certlearn.cli import main

        main(prog_name="certlearn")
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            _exit_without_waiting()
        raise
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    except Exception:
        # Python's own status would be 1, which says that a requirement was not met.
        sys.excepthook(*sys.exc_info())
        print("certlearn failed unexpectedly, and gives no verdict.", file=sys.stderr)
        sys.exit(CRASHED)


def _exit_without_waiting() -> None:
    """Python's own exit would wait for the threads that are still reading or predicting."""
    import atexit
    import os

    atexit._run_exitfuncs()  # Removes the temporary folders.
    os._exit(INTERRUPTED)


if __name__ == "__main__":
    run()
