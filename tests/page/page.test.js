// All tests share one browser, which takes long to start.

import "./controls.js";
import "./runs.js";
import "./scene.js";
