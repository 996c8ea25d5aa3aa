import sys

from tabstudio.cli import main

sys.exit(main())
