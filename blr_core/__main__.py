from blr_core.cli import main

main()
