// Print each change of workload, in Node.js 22 or later. First install the client:
//   npm install PATH_TO_GAZESTATE/service/gazestate/web/static/client

import { connect } from "gazestate-client";

const gaze = connect({ url: process.env.GAZESTATE_URL, token: process.env.GAZESTATE_TOKEN });
gaze.onChange("workload", (label) => console.log(`workload: ${label}`));
