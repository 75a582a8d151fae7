"""The cycle: observe, plan, apply, deliver, prove. Start at cycle.py."""
