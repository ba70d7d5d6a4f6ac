"""The unit as a PLC and a plant see it: Modbus TCP, MQTT and Prometheus metrics."""
