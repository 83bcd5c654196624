import sys

from plaintree.cli import main

sys.exit(main())
