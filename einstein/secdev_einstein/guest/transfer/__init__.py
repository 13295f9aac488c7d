"""File bundles and file versions, shared by cluster jobs and Mathematica runs."""
