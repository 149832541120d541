"""`python -m rayrdd`."""

import sys

from rayrdd.cli.main import main

sys.exit(main())
