from fnd.cli import main

raise SystemExit(main())
