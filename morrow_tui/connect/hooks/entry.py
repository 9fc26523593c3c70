"""What `morrow connect` has an assistant run, as `python -SP entry.py hook HOST`.

It is `morrow hook` without the console script and `site`, which together take longer than the answer does.
"""

import os
import sys

if __name__ == "__main__":
    sys.path.append(os.path.normpath(os.path.join(__file__, "../../../..")))
    from morrow_tui.connect.hooks import client

    client.run_and_exit(client.parse(sys.argv[1:]) or client.Call("", problem=client.USAGE))
