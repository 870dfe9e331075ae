# A change is applied within seconds. `papi-exporter check FILE` validates it, and `papi-exporter list` shows what this
# machine can count. There are examples in /usr/share/papi-exporter/examples.
# The address to listen on is in /etc/default/papi-exporter.
metrics: [default]
