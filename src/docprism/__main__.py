import sys

from docprism.cli.main import main

sys.exit(main())
