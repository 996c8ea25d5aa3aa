import sys

from tabstudio.cli.entry import main

sys.exit(main())
