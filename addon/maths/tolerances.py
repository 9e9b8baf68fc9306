"""How near counts as equal. Blender stores single precision, which resolves about one part in ten million."""

LARGEST = 1e12  # Settings and coordinates past this are reported, not solved.

# Zero
TINY = 1e-30  # Added to a divisor.
LEAST_SIZE = 1e-12  # Nothing is thinner than this outright, so every placement has an inverse.
LEAST_RATIO = 1e-9  # Nor thinner than this against its widest axis.
NO_EXTENT = 1e-8  # A side this short against the longest has no room for grid cells.
FLAT_RATIO = 1e-7  # An axis this much thinner than the thickest one is noise.

# The rounding of single precision, as a share of a value's size
ROUNDING = 1e-6  # Of one stored value.
NOISE = 2e-6  # Of a matrix. It must not decide a tie.
CLEARANCE = 4e-6  # A step that can be told from a mesh's surface.
UNSCALED = 5e-6  # How far a rotation is from perfect.
SAME_VALUE = 1e-5  # Places, sizes or matrix entries that are equal by design, after a few products.
SHEAR_TOLERANCE = 2e-5  # What is left under an unevenly scaled parent.
SAME_POSE = 1e-4  # Poses that were reached by two routes.
NOTICEABLE = 1e-3  # What an animator might see.

# Angles, in radians or as their sines
SAME_ANGLE = 1e-6
GIMBAL_LOCK = 1e-4  # With the middle angle's cosine below this, the outer two turn about one axis.
IN_LINE = 1e-3  # Two directions this near span no plane.

# Searches
CONVERGED = 1e-10  # A step of Newton's method this small ends it.
EXACT = 1e-13  # The same, where the result is divided by.
CLOSE_ENOUGH = 1e-7  # The same, where the function is measured in single precision.
NUDGE = 1e-6  # The step over which a slope is measured.
HINT_WEIGHT = 1e-9  # Lets a hint settle what a flattened map leaves open, and nothing else.
