import sys

from simadapt.cli import main

sys.exit(main())
