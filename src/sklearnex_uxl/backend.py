"""What a separate package needs to add a backend. ``docs/development/vendors.md`` is the guide.

The operations that it may serve are ``"moments"`` and ``"project"``, on NumPy arrays in host memory.
Any other name that :meth:`Backend.kernel` is asked for is private, and may change in any release.
"""

from sklearnex_uxl.operations.contract import Backend, Declined, Kernel, NotFinite, Task, thread_budget
from sklearnex_uxl.operations.moments import Moments

__all__ = ["Backend", "Declined", "Kernel", "Moments", "NotFinite", "Task", "thread_budget"]
