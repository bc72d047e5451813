from wardround.cli import main

raise SystemExit(main())
