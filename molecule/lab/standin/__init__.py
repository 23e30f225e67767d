"""Stand-ins at the operating system's edge: PCI devices, a GPU that answers, and the vendors' repositories."""
