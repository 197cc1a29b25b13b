import sys

from cmdl.cli import main

sys.exit(main())
