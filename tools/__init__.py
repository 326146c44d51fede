"""Commands for developers that measure and rebuild what gazestate ships."""
