from morrow_tui.cli import main

main()
