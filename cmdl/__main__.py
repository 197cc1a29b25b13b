import sys

from cmdl.command_line.main import main

sys.exit(main())
