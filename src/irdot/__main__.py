"""``python -m irdot``."""

from irdot.cli.main import main

raise SystemExit(main())
