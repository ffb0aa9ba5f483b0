import json
import subprocess
import sys

SCRIPT = """
import json, sys, keras, tensorflow as tf
[cpu] = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
import tfsed
keras.utils.set_random_seed(0)
sounds = tfsed.training.Sounds.load(sys.argv[1])
with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
    model = tfsed.models.mobile(sounds.spec, steps=16, units=16, band_units=8, filters=4)
batches = sounds.dataset(batch_size=4).take(1).cache().repeat()
losses = model.fit(batches, steps_per_epoch=4, epochs=4, shuffle=False, verbose=0).history["loss"]
print(json.dumps([losses, [copy.numpy().tolist() for copy in model.cell.classifier.kernel.value.values]]))
"""


def test_fit_runs_on_two_mirrored_devices(demo_clips):
    stdout = subprocess.run(
        [sys.executable, "-c", SCRIPT, demo_clips], capture_output=True, check=True
    ).stdout
    losses, (first_replica, second_replica) = json.loads(stdout)
    assert losses[-1] < losses[0]
    assert first_replica == second_replica
