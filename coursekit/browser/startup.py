"""The site's kernel runs this file as it starts. It lists all that differs in a browser."""


def _adapt() -> None:
    import faulthandler
    import fcntl
    import hashlib
    import subprocess
    import sys
    import threading
    import time
    from pathlib import Path

    from coursekit.browser import imports, notebook, processes, stand_ins, threads

    def nothing(*_: object, **__: object) -> None:
        pass

    # A kernel has one thread, and shares its files with no other process.
    vars(fcntl).update(flock=nothing, LOCK_EX=0, LOCK_UN=0)
    vars(faulthandler).update(dump_traceback_later=nothing)
    vars(threading).update(Timer=threads.Timer)
    vars(time).update(sleep=threads.sleep)
    vars(subprocess).update(run=processes.run, Popen=processes.Popen)
    vars(hashlib).update(pbkdf2_hmac=stand_ins.pbkdf2_hmac)
    imports.install(
        {
            "agentkit._support.worker_threads": threads.adapt_workers,
            "agentkit._support.async_tools": imports.setting(await_result=threads.finish),
            "agentkit._support.live_models": imports.setting(connect=notebook.connect),
            "agentkit.toolbox.command_runner": processes.adapt_command_runner,
            "agentkit.toolbox.mcp_connection": processes.adapt_mcp_connection,
            "agentkit.widgets.attachment_html": imports.setting(
                thumbnail_url=stand_ins.thumbnail_url
            ),
            "coursekit": imports.setting(progress=notebook.progress),
            "coursekit.checks.watchdog": imports.setting(
                run_limited=threads.run_limited, _LIBRARIES=[Path(sys.prefix, "lib")]
            ),
            "coursekit.common.settings": imports.setting(save_model=notebook.save_model),
        }
    )
    notebook.show_saved_outputs()


_adapt()
del _adapt  # this file runs among the notebook's own names
