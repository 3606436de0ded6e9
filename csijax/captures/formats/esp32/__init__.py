"""The text logs of ESP32 boards, and the layouts of their buffers."""
